package watch

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// Switch turns an optional dependency on or off.
func (d *Dependency) Switch(on bool) error {
	if d.Critical {
		return fmt.Errorf("%v cannot be switched: only optional dependencies can", d.Spec)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch state := d.State(); {
	case state == Stopped || isClosed(d.closing) || on == (state != Off):
	case !on:
		d.stopWatcher()
		d.closeFailed.Store(false)
		if d.keepClient {
			d.session.endIntake()
		} else {
			d.retire(retireWait)
		}
		d.moveTo(Off, nil)
	case d.baseDriver != nil && d.baseDriver.Problem != "":
		return fmt.Errorf("%v cannot be switched on, since this configuration gives it nothing to connect to: configure it and restart", d.Spec)
	default:
		if d.keepClient {
			d.session.beginIntake()
		}
		d.moveTo(Connecting, nil)
		d.startWatcher()
	}
	return nil
}

// offList returns the names in READYFX_OFF.
func offList() (names []string) {
	for name := range strings.SplitSeq(os.Getenv("READYFX_OFF"), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func (r *Registry) listedOff(name string) bool {
	return slices.ContainsFunc(r.switchOff, func(listed string) bool { return strings.EqualFold(listed, name) })
}

// warnOfOffList names what READYFX_OFF could not switch off. It is no error,
// since a typo must not stop a fleet.
func (r *Registry) warnOfOffList(all []*Dependency) {
	for _, listed := range r.switchOff {
		i := slices.IndexFunc(all, func(d *Dependency) bool { return strings.EqualFold(listed, d.Name) })
		switch {
		case i < 0:
			r.Log().Warn("READYFX_OFF names an unknown dependency, and is ignored for it", "dependency", listed, "declared", Names(all))
		case all[i].Critical:
			r.Log().Warn("READYFX_OFF names a critical dependency, and is ignored for it", "dependency", all[i].Name)
		}
	}
}
