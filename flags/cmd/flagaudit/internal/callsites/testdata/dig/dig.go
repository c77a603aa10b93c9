// Package dig has the two types that fx takes from it.
package dig

type (
	In  struct{}
	Out struct{}
)
