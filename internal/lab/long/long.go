// Package long has moved to the root module's internal/long.
package long

import "github.com/readyfx/readyfx/internal/long"

// These are the functions of internal/long.
var Enabled, Test = long.Enabled, long.Test
