package kafkadep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/errs"
)

const (
	// longestTail is the most of a close's time that is kept for closing the client itself.
	longestTail      = 500 * time.Millisecond
	commitAgainAfter = 250 * time.Millisecond
)

// close flushes, commits, leaves the group and closes.
func (o *owned) close(ctx context.Context) error {
	failedBefore := o.hooks.failed.Load()
	step, cancel := beforeTail(ctx)
	defer cancel()
	flushErr := o.client.Flush(step)
	leaveErr := leave(step, o.client)
	closeErr := o.shut(ctx)

	lost := o.hooks.produced.Load() - o.hooks.acknowledged.Load() - failedBefore
	if lost <= 0 {
		return errors.Join(leaveErr, closeErr)
	}
	return errors.Join(unacknowledged(lost, cmp.Or(flushErr, errors.New("they expired or were refused"))), leaveErr, closeErr)
}

func unacknowledged(records int64, cause error) error {
	return fmt.Errorf("closed with %d records unacknowledged, which may be lost: %w", records, cause)
}

// leave commits and leaves the client's group, if it has one. Failing to leave loses nothing, and
// only delays a rebalance, so it is an error only where a commit may have failed with it.
func leave(ctx context.Context, client *kgo.Client) error {
	err := commitMarks(ctx, client)
	commitsOnLeaving := !setting[bool](client, kgo.AutoCommitMarks) && len(client.UncommittedOffsets()) > 0
	client.AllowRebalance()
	if leaveErr := client.LeaveGroupContext(ctx); leaveErr != nil && commitsOnLeaving && !benign(leaveErr) {
		err = leaveErr
	}
	if err != nil {
		return fmt.Errorf("could not commit, so the records handled since the last commit will come again: %w", err)
	}
	return nil
}

// commitMarks keeps trying through an outage or a rebalance, where franz-go's commit on leaving would
// give up and tell nobody.
func commitMarks(ctx context.Context, client *kgo.Client) error {
	var err error
	for len(client.MarkedOffsets()) > 0 {
		err = client.CommitMarkedOffsets(ctx)
		if err == nil || diagnose.IsAny(err, kerr.UnknownMemberID, kerr.IllegalGeneration) {
			return nil // After either error, the group has moved on without this member.
		}
		if code, ok := errs.As[*kerr.Error](err); ok && !code.Retriable && !diagnose.IsAny(err, kerr.RebalanceInProgress, kerr.StaleMemberEpoch) {
			return err
		}
		client.AllowRebalance()
		select {
		case <-ctx.Done():
			return err
		case <-time.After(commitAgainAfter):
		}
	}
	// The marks are gone once something else has committed them, or with the group's session.
	if err != nil && !benign(err) && len(client.CommittedOffsets()) == 0 {
		return err
	}
	return nil
}

// shut gives the client's farewells a quarter of ctx's time. Only cancelling its context ends them on a
// frozen broker, and nothing ends a callback of the service's that blocks.
func (o *owned) shut(ctx context.Context) error {
	defer o.cancel()
	defer time.AfterFunc(driverkit.Remaining(ctx)/4, o.cancel).Stop()
	closed := make(chan error, 1)
	go func() {
		o.client.Close()
		closed <- o.client.Flush(ctx) // This waits for the promises of the records that Close has failed.
	}()
	select {
	case err := <-closed:
		if err == nil {
			return nil
		}
	case <-ctx.Done():
	}
	return fmt.Errorf("the client is still closing (does a promise or a group callback block?): %w", ctx.Err())
}

// closeForeign flushes and closes a client that the driver did not build, unless it is closed.
func closeForeign(ctx context.Context, client *kgo.Client) error {
	if client.Context().Err() != nil {
		return nil //nolint:nilerr // It is closed already.
	}
	defer client.CloseAllowingRebalance()
	step, cancel := beforeTail(ctx)
	defer cancel()
	if err := client.Flush(step); err != nil {
		return unacknowledged(client.BufferedProduceRecords(), err)
	}
	return nil
}

// beforeTail returns a context that ends in time for the client to close, and for the error to be reported.
func beforeTail(ctx context.Context) (context.Context, context.CancelFunc) {
	left := driverkit.Remaining(ctx)
	return context.WithTimeout(ctx, left-min(left/4, longestTail))
}
