package main

import (
	"errors"
	"fmt"
	"math"
	"time"

	core "k8s.io/api/core/v1"

	"github.com/readyfx/readyfx/internal/lab/fleet/load"
	"github.com/readyfx/readyfx/internal/lab/fleet/report"
)

// An outcome is what a scenario did to one fleet. Its times are on the load's clock.
type outcome struct {
	faultBegan, faultEnded time.Duration
	log                    load.Log
	rows                   int // The database has this many orders at the end.

	fewestServing                  int
	replaced                       int // This many replicas served with the new image when the fault ended.
	restartsBefore, restartsDuring int
	finalPods                      []core.Pod
	revision                       string // The probes of a final pod report it.
	lastMessage                    string // kubectl describe pod showed it for a container that failed.
}

// check refuses the counts of a fleet that was not well before the fault and after it, since they
// would not be the fault's.
func (o outcome) check() error {
	before := o.log.Where(func(a load.Answer) bool { return a.At < o.faultBegan })
	switch {
	case len(before.Failed()) > 0:
		return fmt.Errorf("requests failed before the fault (%v, the first after %v of load): use a cluster that is less busy",
			before.Failures(), before.Failed()[0].At.Round(time.Millisecond))
	case len(before.Saying("announced")) == 0 || len(o.log.After(o.faultEnded).Saying("announced")) == 0:
		return errors.New("no order was stored and announced before the fault, or none after it")
	}
	return nil
}

// recovery is the time from the fault's end to the last request that failed.
func (o outcome) recovery() time.Duration {
	late := o.log.After(o.faultEnded).Failed()
	if len(late) == 0 {
		return 0
	}
	return late[len(late)-1].At - o.faultEnded
}

// timeToReady is the mean time from a container's start until its pod was Ready. Kubernetes gives
// both in whole seconds.
func (o outcome) timeToReady() (mean time.Duration) {
	for _, pod := range o.finalPods {
		if running := containerOf(pod).State.Running; running != nil {
			mean += readySince(pod).Sub(running.StartedAt.Time) / time.Duration(len(o.finalPods))
		}
	}
	return mean
}

// timeline has a point for each second in which the pods were sampled, counted from the fault's beginning.
func (o outcome) timeline(samples []sample) (points []report.Point) {
	answers := o.log
	for _, s := range samples {
		second := int(math.Floor((s.at - o.faultBegan).Seconds()))
		if len(points) == 0 || points[len(points)-1].Second != second {
			points = append(points, report.Point{Second: second})
		}
		point := &points[len(points)-1]
		point.Serving = s.serving
		for ; len(answers) > 0 && answers[0].At <= s.at; answers = answers[1:] {
			if point.Sent++; answers[0].Failure != "" {
				point.Failed++
			}
		}
	}
	return points
}
