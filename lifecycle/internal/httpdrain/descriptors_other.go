//go:build !unix

package httpdrain

// Other systems have no limit on descriptors that connections would reach.

func descriptorLimit() int          { return 0 }
func descriptorOf(*conn) int        { return 0 }
func hasUnread(*conn) bool          { return false }
func isOutOfDescriptors(error) bool { return false }
