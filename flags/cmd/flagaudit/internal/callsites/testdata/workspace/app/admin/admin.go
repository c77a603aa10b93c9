package admin

import "example.com/lib/toggles"

var users [toggles.Limit]string

var _ = toggles.On("admin") // want admin boolean false = none
