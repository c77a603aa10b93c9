// Package fleet is the regression test of the fleet replays: it runs each outage on a few processes
// behind HAProxy, on Linux, with no cluster. The figures in docs/fleet.md come from the command in
// the folder cluster.
package fleet
