package sqldep

import (
	"context"
	"database/sql/driver"
	"errors"
)

// The methods here make each statement of a guarded connection a step. Where the database driver
// lacks an optional interface, they do what database/sql would.

func (c *guardedConn) CheckNamedValue(value *driver.NamedValue) error {
	if checker, ok := c.inner.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(value)
	}
	return driver.ErrSkip
}

func (c *guardedConn) Ping(ctx context.Context) error {
	s, err := c.begin(ctx)
	if err != nil {
		return err
	}
	defer s.release()
	if pinger, ok := c.inner.(driver.Pinger); ok {
		return c.note(s, pinger.Ping(s.ctx))
	}
	return nil
}

func (c *guardedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return c.exec(ctx, func(ctx context.Context) (driver.Result, error) {
		switch conn := c.inner.(type) {
		case driver.ExecerContext:
			return conn.ExecContext(ctx, query, args)
		case driver.Execer: //nolint:staticcheck // Old drivers have no other.
			return withoutContext(ctx, args, func(values []driver.Value) (driver.Result, error) { return conn.Exec(query, values) })
		}
		return nil, driver.ErrSkip
	})
}

func (c *guardedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return c.query(ctx, func(ctx context.Context) (driver.Rows, error) {
		switch conn := c.inner.(type) {
		case driver.QueryerContext:
			return conn.QueryContext(ctx, query, args)
		case driver.Queryer: //nolint:staticcheck // Old drivers have no other.
			return withoutContext(ctx, args, func(values []driver.Value) (driver.Rows, error) { return conn.Query(query, values) })
		}
		return nil, driver.ErrSkip
	})
}

func (c *guardedConn) exec(ctx context.Context, run func(context.Context) (driver.Result, error)) (driver.Result, error) {
	s, err := c.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.release()
	result, err := run(s.ctx)
	return result, c.note(s, err)
}

func (c *guardedConn) query(ctx context.Context, run func(context.Context) (driver.Rows, error)) (driver.Rows, error) {
	s, err := c.begin(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := run(s.ctx)
	if err = c.note(s, err); err != nil {
		s.release()
		return nil, err
	}
	if s.cancel == nil && s.cutter == nil {
		return rows, nil // There is nothing to release, so the rows keep all their interfaces.
	}
	return &guardedRows{Rows: rows, conn: c, step: s}, nil
}

func (c *guardedConn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

func (c *guardedConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	s, err := c.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.release()
	var stmt driver.Stmt
	if preparer, ok := c.inner.(driver.ConnPrepareContext); ok {
		stmt, err = preparer.PrepareContext(s.ctx, query)
	} else {
		stmt, err = c.inner.Prepare(query)
	}
	if err != nil { // A driver may prepare without the server, so only a failure shows anything.
		return nil, c.note(s, err)
	}
	c.prepared++
	guarded := &guardedStmt{Stmt: stmt, conn: c}
	if converter, ok := stmt.(columnConverter); ok {
		return convertingStmt{guarded, converter}, nil
	}
	return guarded, nil
}

type guardedStmt struct {
	driver.Stmt
	conn *guardedConn
}

// columnConverter is driver.ColumnConverter, whose name as a field would hide its method.
type columnConverter interface {
	ColumnConverter(index int) driver.ValueConverter
}

type convertingStmt struct {
	*guardedStmt
	columnConverter
}

func (s *guardedStmt) Close() error {
	s.conn.prepared--
	return s.Stmt.Close()
}

func (s *guardedStmt) CheckNamedValue(value *driver.NamedValue) error {
	if checker, ok := s.Stmt.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(value)
	}
	return s.conn.CheckNamedValue(value)
}

func (s *guardedStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.exec(ctx, func(ctx context.Context) (driver.Result, error) {
		if stmt, ok := s.Stmt.(driver.StmtExecContext); ok {
			return stmt.ExecContext(ctx, args)
		}
		return withoutContext(ctx, args, s.Exec)
	})
}

func (s *guardedStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.query(ctx, func(ctx context.Context) (driver.Rows, error) {
		if stmt, ok := s.Stmt.(driver.StmtQueryContext); ok {
			return stmt.QueryContext(ctx, args)
		}
		return withoutContext(ctx, args, s.Query)
	})
}

func withoutContext[R any](ctx context.Context, args []driver.NamedValue, run func([]driver.Value) (R, error)) (none R, _ error) {
	values := make([]driver.Value, len(args))
	for i, arg := range args {
		if arg.Name != "" {
			return none, errors.New("the database driver takes no named parameters")
		}
		values[i] = arg.Value
	}
	if err := ctx.Err(); err != nil {
		return none, err
	}
	return run(values)
}
