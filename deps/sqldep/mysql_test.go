package sqldep

import (
	"errors"
	"fmt"
	"testing"

	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
)

// The errors here are go-sql-driver/mysql's on MariaDB 10.11, with the server's words cut short.

func TestMySQLLoginsThatWaitingCannotRepair(t *testing.T) {
	for want, texts := range map[string][]string{
		diagnose.FixAccess: {
			"Error 1045 (28000): Access denied", "Error 1698 (28000): Access denied",
			"Error 4151 (HY000): Access denied, this account is locked", "Error 1275 (HY000): Server is running in --secure-auth mode",
		},
		diagnose.FixDatabase: {"Error 1044 (42000): Access denied"},
		diagnose.FixTLS:      {"TLS requested but server does not support TLS"},
		diagnose.FixParameters: {
			"Error 1193 (HY000): Unknown system variable", "Error 1298 (HY000): Unknown or incorrect time zone",
			"Error 1054 (42S22): Unknown column", "Error 1064 (42000): You have an error", "Error 1273 (HY000): Unknown collation",
			"Error 1253 (42000): COLLATION", "Error 1229 (HY000): Variable", "Error 1238 (HY000): Variable",
			"Error 1232 (42000): Incorrect argument type", "Error 1227 (42000): Access denied",
			`unknown collation: "nope"`, "this user requires mysql native password authentication",
		},
		"": {"Error 1040 (08004): Too many connections", "Error 1226 (42000): User", "invalid connection"},
	} {
		for _, text := range texts {
			if got := remedy(errors.New(text)); got != want {
				t.Errorf("%s: got %q, want %q", text, got, want)
			}
		}
	}
}

func TestMySQLCallsThatLeaveTheCircuitClosed(t *testing.T) {
	for text, want := range map[string]bool{
		"Error 30001 (45000): no stock":                              true, // from SIGNAL
		"Error 42 (45000): no stock":                                 true,
		"Error 1193 (HY000): Unknown system variable":                true,
		"Error 1153 (08S01): Got a packet bigger than":               true,
		"packet for query is too large":                              true,
		"mysql: driver does not support the use of Named Parameters": true,
		"Error 1820 (HY000): You must SET PASSWORD":                  false,
		"Error 4151 (HY000): Access denied, this account is locked":  false,
		"Error 1290 (HY000): The MariaDB server is running with":     true,
		"Error 9001 (HY000): Max connect timeout reached":            false,
		"invalid connection":                                         false,
		"Error 1927 (70100): Connection was killed":                  false,
	} {
		if got := benign(fmt.Errorf("saving: %w", errors.New(text))); got != want {
			t.Errorf("%s: benign is %v", text, got)
		}
	}
}
