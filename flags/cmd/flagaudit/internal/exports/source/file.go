package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/internal/errs"
)

var errTooLarge = fmt.Errorf("it is over the limit of %d MiB: export one project or environment at a time", document.MaxSize>>20)

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: correct the path, or begin a URL with https://", fs.ErrNotExist)
	case err != nil:
		return nil, withoutPath(err)
	case info.IsDir():
		return nil, errors.New("it is a directory: name the file in it that holds the flags")
	case info.Size() > document.MaxSize:
		return nil, errTooLarge
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	return readAll(file)
}

func readAll(r io.Reader) ([]byte, error) {
	data, err := readAtMost(r, document.MaxSize)
	if err != nil {
		return nil, withoutPath(err)
	}
	return data, nil
}

func readAtMost(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, errTooLarge
	}
	return data, err
}

// withoutPath drops the path from err, since the caller names the source.
func withoutPath(err error) error {
	if failed, ok := errs.As[*fs.PathError](err); ok {
		return fmt.Errorf("it cannot be read: %w", failed.Err)
	}
	return err
}

// untilDone lets an interrupt end the wait for a terminal or a pipe. Such a read cannot be
// cancelled, so its goroutine stays until the input ends or the process does.
func untilDone(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	type result struct {
		data []byte
		err  error
	}
	done := make(chan result, 1)
	go func() {
		data, err := read()
		done <- result{data, err}
	}()
	select {
	case r := <-done:
		return r.data, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
