package orders

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/open-feature/go-sdk/openfeature"
	"github.com/redis/go-redis/v9"
)

const (
	// Key is the Redis hash that holds the orders, by ID.
	Key = "orders"
	// Subject is the NATS subject on which new orders are announced.
	Subject = "orders.placed"

	maxOrderBytes = 4 << 10
)

// An Order is a request for some of one item. The client chooses the ID, so
// that it can safely send the order again after a failure.
type Order struct {
	ID           string `json:"id"`
	Item         string `json:"item"`
	Quantity     int64  `json:"quantity"`
	FreeShipping bool   `json:"free_shipping"` // The service sets it.
}

// Decode reads an order from a request's body.
func Decode(body io.Reader) (Order, error) {
	var order Order
	if err := json.NewDecoder(io.LimitReader(body, maxOrderBytes)).Decode(&order); err != nil {
		return Order{}, fmt.Errorf("the body must be a JSON order of at most %d bytes: %w", maxOrderBytes, err)
	}
	if order.ID == "" || order.Item == "" {
		return Order{}, errors.New(`an order needs an "id" and an "item"`)
	}
	return order, nil
}

// Accept reads an order and applies the business rules to it. These are
// ordinary OpenFeature calls, and their defaults date from before the flags
// were rolled out: production has other values.
func Accept(ctx context.Context, body io.Reader, flags *openfeature.Client) (Order, error) {
	order, err := Decode(body)
	if err != nil {
		return Order{}, err
	}
	target := openfeature.NewEvaluationContext(order.ID, nil)
	if most := flags.Int(ctx, "max-quantity", 10, target); order.Quantity < 1 || order.Quantity > most {
		return Order{}, fmt.Errorf(`"quantity" must be from 1 to %d`, most)
	}
	order.FreeShipping = flags.Boolean(ctx, "free-shipping", false, target)
	return order, nil
}

// MarshalBinary encodes the order as it is stored and announced.
func (o Order) MarshalBinary() ([]byte, error) { return json.Marshal(o) }

// Save stores the order and reports whether its ID was new.
func (o Order) Save(ctx context.Context, store *redis.Client) (created bool, err error) {
	return store.HSetNX(ctx, Key, o.ID, o).Result()
}
