package sqldep

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// A lender is the connector of a guarded pool in front of a test's stub. It takes the stub's own
// connections, since a database in memory may exist on one alone.
type lender struct{ stub *sql.DB }

// A loan is a connection of the stub's. It goes back after each call, so that the test can use the
// stub too. While it has a prepared statement it stays, since a mock expects that to be prepared
// once, unless it is scarce.
type loan struct {
	driver.Conn
	held   *sql.Conn
	scarce bool // The stub has a limit on its connections.
}

func (l lender) Driver() driver.Driver { return l.stub.Driver() }

func (l lender) Connect(ctx context.Context) (driver.Conn, error) {
	held, err := l.stub.Conn(ctx)
	if err != nil {
		return nil, err
	}
	lent := &loan{held: held, scarce: l.stub.Stats().MaxOpenConnections > 0}
	// Nothing else uses the connection while it is held, so it may outlast Raw.
	return lent, held.Raw(func(conn any) error { lent.Conn, _ = conn.(driver.Conn); return nil })
}
