package watch

// A Decorator stands between a registry and the drivers of its dependencies.
// Its methods may be called under the registry's lock.
type Decorator interface {
	// Declare may change the registry's own copy of a declaration, before Wrap.
	Declare(*Spec)
	// Wrap returns the driver to use in the place of the declared one.
	Wrap(*Spec, *Driver) (*Driver, error)
	// Validate may refuse the start, once all the dependencies are known.
	Validate([]*Dependency) error
}

// Undecorated is the Decorator that changes nothing.
type Undecorated struct{}

// Declare leaves the declaration as it is.
func (Undecorated) Declare(*Spec) {}

// Wrap returns the declared driver.
func (Undecorated) Wrap(_ *Spec, driver *Driver) (*Driver, error) { return driver, nil }

// Validate refuses nothing.
func (Undecorated) Validate([]*Dependency) error { return nil }

// Override wraps the driver of a dependency that may be running already, in the
// place of any earlier override. A nil wrap only removes that one. The open
// client is kept, and the result of a round that is under way is dropped.
func (d *Dependency) Override(wrap func(*Driver) *Driver) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.override = wrap
	d.setDriver(d.baseDriver)
}

// setDriver is called with d.mu held.
func (d *Dependency) setDriver(driver *Driver) {
	d.baseDriver, d.activeDriver = driver, driver
	if driver != nil && d.override != nil {
		d.activeDriver = d.override(driver)
	}
}
