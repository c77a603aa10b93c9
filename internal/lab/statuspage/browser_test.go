//go:build long

package statuspage

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/readyfx/readyfx/internal/lab/servers"
)

const (
	patience = 90 * time.Second
	desktop  = 1160
	phone    = 390
	narrow   = 320
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type browser struct {
	*testing.T
	ctx context.Context
}

// chromium is the one process that the tests share, since starting it costs more than most of them.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func() // It is nil if no test has started the process.
	err  error
}

func TestMain(m *testing.M) {
	// The tests mostly wait for the page to refresh, so more of them than cores can run at once.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func startChromium(program string) error {
	profile, err := os.MkdirTemp("", "statuspage")
	if err != nil {
		return err
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.UserDataDir(profile), chromedp.WSURLReadTimeout(patience),
		chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for _, name := range []string{
		"quic", "background-networking", "component-update", "sync", "dev-shm-usage", "lcd-text",
		"background-timer-throttling", "backgrounding-occluded-windows", "renderer-backgrounding",
	} {
		options = append(options, chromedp.Flag("disable-"+name, true))
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeBrowser := chromedp.NewContext(ctx)
	chromium.ctx = ctx
	// A child of Chromium may still be writing to the profile, which is no test's failure.
	chromium.stop = func() { closeBrowser(); stop(); _ = os.RemoveAll(profile) }
	return chromedp.Do(ctx, chromedp.Navigate("about:blank"))
}

// newBrowser opens a window that shares no state with those of other tests.
func newBrowser(t *testing.T) browser {
	t.Helper()
	program := servers.Program(t, "chromium", "chromium")
	chromium.once.Do(func() { chromium.err = startChromium(program) })
	must(t, chromium.err)
	ctx, cancel := context.WithTimeout(chromium.ctx, 6*patience)
	ctx, closeWindow := chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
	t.Cleanup(func() { closeWindow(); cancel() })
	b := browser{t, ctx}
	b.resize(desktop)
	return b
}

func (b browser) do(step chromedp.Action[chromedp.Void]) {
	b.Helper()
	must(b.T, chromedp.Do(b.ctx, step))
}

func (b browser) open(url string)    { b.Helper(); b.do(chromedp.Navigate(url)) }
func (b browser) resize(width int64) { b.Helper(); b.do(chromedp.EmulateViewport(width, 700)) }

func eval[T any](b browser, script string) T {
	b.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	must(b.T, err)
	return result
}

// visible returns the text that a reader sees in an element, on one line.
func (b browser) visible(selector string) string {
	b.Helper()
	quoted, err := json.Marshal(selector)
	must(b.T, err)
	text := eval[string](b, fmt.Sprintf(`(e => e?.checkVisibility() ? e.innerText : "")(document.querySelector(%s))`, quoted))
	return strings.Join(strings.Fields(text), " ")
}

// see waits until the element shows each of the parts.
func (b browser) see(selector string, parts ...string) {
	b.Helper()
	deadline := time.Now().Add(patience)
	for _, part := range parts {
		for !strings.Contains(b.visible(selector), part) {
			if time.Now().After(deadline) {
				b.Fatalf("%s does not show %q, but:\n%s", selector, part, b.visible(selector))
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// lacks checks that the element shows none of the parts.
func (b browser) lacks(selector string, parts ...string) {
	b.Helper()
	text := b.visible(selector)
	for _, part := range parts {
		if text == "" || strings.Contains(text, part) {
			b.Errorf("%s should be there without %q, but shows:\n%s", selector, part, text)
		}
	}
}

func (b browser) want(condition string) {
	b.Helper()
	if !eval[bool](b, condition) {
		b.Errorf("in the page, this is false: %s", condition)
	}
}

// await is want for what a late refresh may undo for a moment, such as the title.
func (b browser) await(condition string) {
	b.Helper()
	for deadline := time.Now().Add(patience); !eval[bool](b, condition); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("in the page, this stays false: %s", condition)
		}
	}
}

func (b browser) awaitRefresh() {
	b.Helper()
	eval[string](b, `document.getElementById("taken").textContent = "stale"`)
	b.see("#taken", "UTC")
}

// brokenWords lists the words that a line break cuts although they would fit on a line.
const brokenWords = `(() => {
	const broken = [], texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
	for (let node; node = texts.nextNode();) {
		const words = node.parentElement.closest(".value, code, time, .mark") ? /[^ \n]+/g : /[^ \n\/-]+/g;
		for (const word of node.data.matchAll(words)) {
			const range = new Range();
			range.setStart(node, word.index);
			range.setEnd(node, word.index + word[0].length);
			const boxes = [...range.getClientRects()];
			if (new Set(boxes.map(b => b.top)).size > 1 && boxes.reduce((sum, b) => sum + b.width, 0) < 250) broken.push(word[0]);
		}
	}
	return broken;
})()`

// lookEverywhere is look at each width, and in the dark.
func (b browser) lookEverywhere(name string) {
	b.Helper()
	for _, width := range []int64{narrow, phone, 900, desktop} {
		b.resize(width)
		b.look(fmt.Sprint(name, "-", width))
		b.want(`[...document.querySelectorAll("td, th")].every(cell => cell.scrollWidth <= cell.clientWidth + 1)`)
		if broken := eval[[]string](b, brokenWords); len(broken) > 0 {
			b.Errorf("at %d px, these words are broken: %q", width, broken)
		}
	}
	b.do(chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
		_, err := cdp.Call(ctx, t, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
		return err
	}))
	b.want(`getComputedStyle(document.body).backgroundColor !== "rgb(255, 255, 255)"`)
	b.look(name + "-dark")
}

// look checks that nothing sticks out sideways, and takes a screenshot.
func (b browser) look(name string) []byte {
	b.Helper()
	b.want(`document.documentElement.scrollWidth <= document.documentElement.clientWidth`)
	shot, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	must(b.T, err)
	must(b.T, os.WriteFile(filepath.Join(b.ArtifactDir(), name+".png"), shot, 0o644))
	return shot
}
