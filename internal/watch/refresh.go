package watch

import "context"

// refresh is the round of a dependency that is a value and has no client. It
// leaves the publishing to record, which knows whether the result is still wanted.
func (w *watcher) refresh(ctx context.Context) error {
	var fetched any // An abandoned fetch may still write to it.
	fetch := w.driver.Fetch
	err := w.attempt(ctx, "fetch", w.timeout, func(ctx context.Context) (err error) {
		fetched, err = fetch(ctx)
		return err
	}, func() {})
	if err == nil || IsWarning(err) {
		w.fetched = fetched
	}
	return err
}
