package httpdrain

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
)

// MayHijack reports whether r asks to take its connection over. It leaves out
// h2c, which some clients offer on ordinary requests.
func MayHijack(r *http.Request) bool {
	upgrade := r.Header["Upgrade"]
	return r.ProtoMajor == 1 && (r.Method == http.MethodConnect || len(upgrade) > 0 && upgrade[0] != "h2c")
}

// watchWriter returns w with a watcher in front, which can be hijacked only on HTTP/1.
func watchWriter(w http.ResponseWriter, r *http.Request, req *request) http.ResponseWriter {
	watcher := writerWatcher{ResponseWriter: w, request: req}
	if r.ProtoMajor == 1 {
		return &hijackWatcher{watcher}
	}
	return &watcher
}

// writerWatcher learns that a response is an event stream. It has the optional methods
// of net/http's own writers, since frameworks assert them.
type writerWatcher struct {
	http.ResponseWriter
	request *request
}

func (w *writerWatcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Write and FlushError may wait for an upload, since net/http reads what the handler
// has left of one before it sends the header.
func (w *writerWatcher) Write(p []byte) (int, error) {
	defer w.request.place.awaitUpload()(0)
	return w.ResponseWriter.Write(p)
}

func (w *writerWatcher) WriteString(s string) (int, error) {
	defer w.request.place.awaitUpload()(0)
	return io.WriteString(w.ResponseWriter, s)
}

// ReadFrom lets net/http send a file without copying it.
func (w *writerWatcher) ReadFrom(from io.Reader) (int64, error) {
	if to, ok := w.ResponseWriter.(io.ReaderFrom); ok && !w.request.place.expectsUpload() {
		return to.ReadFrom(from)
	}
	return io.Copy(struct{ io.Writer }{w}, from)
}

func (w *writerWatcher) Flush() { _ = w.FlushError() }

func (w *writerWatcher) FlushError() error {
	mediaType, _, _ := strings.Cut(w.Header().Get("Content-Type"), ";")
	if strings.EqualFold(strings.TrimSpace(mediaType), "text/event-stream") {
		w.request.place.giveBack()
	}
	defer w.request.place.awaitUpload()(0)
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *writerWatcher) Push(target string, options *http.PushOptions) error {
	if pusher, ok := w.ResponseWriter.(http.Pusher); ok {
		return pusher.Push(target, options)
	}
	return http.ErrNotSupported
}

// CloseNotify is deprecated in net/http, but gin's streams call it.
func (w *writerWatcher) CloseNotify() <-chan bool {
	if notifier, ok := w.ResponseWriter.(interface{ CloseNotify() <-chan bool }); ok {
		return notifier.CloseNotify()
	}
	return nil
}

// hijackWatcher also learns a hijacked connection, so that the drain can close it.
type hijackWatcher struct{ writerWatcher }

func (w *hijackWatcher) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffer, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err == nil {
		w.request.hijacked(conn)
		w.request.place.giveBack()
	}
	return conn, buffer, err
}
