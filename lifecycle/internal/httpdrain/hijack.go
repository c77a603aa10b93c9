package httpdrain

import (
	"bufio"
	"net"
	"net/http"
)

// MayHijack reports whether r asks to take its connection over. It leaves out
// h2c, which some clients offer on ordinary requests.
func MayHijack(r *http.Request) bool {
	upgrade := r.Header["Upgrade"]
	return r.ProtoMajor == 1 && (r.Method == http.MethodConnect || len(upgrade) > 0 && upgrade[0] != "h2c")
}

// hijackWatcher learns a hijacked connection in a server that is not ours, so
// that the drain can close it.
type hijackWatcher struct {
	http.ResponseWriter
	request *request
}

func (w *hijackWatcher) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffer, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err == nil {
		w.request.hijacked(conn)
	}
	return conn, buffer, err
}

func (w *hijackWatcher) Flush() { _ = w.FlushError() }
func (w *hijackWatcher) FlushError() error {
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *hijackWatcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }
