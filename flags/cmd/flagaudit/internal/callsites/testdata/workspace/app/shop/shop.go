package shop

import "example.com/lib/toggles"

type texts interface{ Text(key, def string) string }

func f(t texts) {
	toggles.On("cart")                  // want cart boolean false = none
	toggles.Int("limit", toggles.Limit) // want limit int 3 = none
	t.Text("title", "Shop")             // want title string "Shop" = string "Shop"
}
