//go:build long

package long

// Enabled reports whether the long tests were asked for.
func Enabled() bool { return true }
