package diagnose

import (
	"fmt"
	"testing"
)

type stateError string

func (s stateError) Error() string    { return "refused" }
func (s stateError) SQLState() string { return string(s) }

func TestSQLStates(t *testing.T) {
	type class struct {
		healthy bool
		remedy  string
	}
	for want, states := range map[class][]string{
		{true, ""}:            {"23505", "22012", "40001", "40P01", "42P01", "55P03", "57014", "25P02", "P0001", "25006", "53100", "XX000"},
		{false, ""}:           {"08006", "08P01", "53300", "57P01", "57P03", "58030", "XX001"},
		{false, FixAccess}:    {"28000", "28P01"},
		{false, FixDatabase}:  {"3D000"},
		{true, FixParameters}: {"42704", "22023"}, // by whether a statement or a login drew it
	} {
		for _, state := range states {
			err := fmt.Errorf("saving: %w", stateError(state))
			if got := (class{!SickSQLState(SQLState(err), err), SQLRemedy(err)}); got != want {
				t.Errorf("%q: got %+v, want %+v", state, got, want)
			}
		}
	}
}
