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

const commitAgainAfter = 250 * time.Millisecond

func (c *checker) close(ctx context.Context) error {
	if c.hooks == nil {
		return diagnose.Name(serverName(c.topic), closeForeign(ctx, c.client))
	}
	return diagnose.Name(serverName(c.topic), c.closeBuilt(ctx))
}

// closeBuilt flushes, commits, leaves the group and closes.
func (c *checker) closeBuilt(ctx context.Context) error {
	failedBefore := c.hooks.failed.Load()
	step, cancel := driverkit.ForClose(ctx)
	defer cancel()
	flushErr := c.client.Flush(step)
	leaveErr := leave(step, c.client)
	closeErr := c.shut(ctx)

	lost := c.hooks.produced.Load() - c.hooks.acknowledged.Load() - failedBefore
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
		if !driverkit.Sleep(ctx, commitAgainAfter) {
			return err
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
func (c *checker) shut(ctx context.Context) error {
	defer c.cancel()
	defer time.AfterFunc(driverkit.Remaining(ctx)/4, c.cancel).Stop()
	closing := driverkit.Begin(func() error {
		c.client.Close()
		return c.client.Flush(ctx) // This waits for the promises of the records that Close has failed.
	})
	if closing.Wait(ctx) && closing.Err() == nil {
		return nil
	}
	return fmt.Errorf("the client is still closing (does a promise or a group callback block?): %w", ctx.Err())
}

// flush leaves the client open, for its owner to close.
func (c *checker) flush(ctx context.Context) error {
	if c.client.Context().Err() != nil {
		return nil //nolint:nilerr // It is closed already.
	}
	err := c.client.Flush(ctx)
	if records := c.client.BufferedProduceRecords(); err != nil && records > 0 {
		return diagnose.Name(serverName(c.topic), fmt.Errorf("%d records are still buffered: %w", records, err))
	}
	return nil
}

// closeForeign flushes and closes a client that the driver did not build, unless it is closed.
func closeForeign(ctx context.Context, client *kgo.Client) error {
	if client.Context().Err() != nil {
		return nil //nolint:nilerr // It is closed already.
	}
	defer client.CloseAllowingRebalance()
	step, cancel := driverkit.ForClose(ctx)
	defer cancel()
	if err := client.Flush(step); err != nil {
		return unacknowledged(client.BufferedProduceRecords(), err)
	}
	return nil
}
