package sqldep

import (
	"database/sql/driver"
	"errors"
	"io"
	"reflect"
)

// guardedRows keeps a step going until its rows are closed, since they are read from the socket.
// Where the driver's rows lack an optional interface, it gives what database/sql would.
type guardedRows struct {
	driver.Rows
	conn *guardedConn
	step step
}

func (r *guardedRows) Next(values []driver.Value) error {
	err := r.Rows.Next(values)
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return r.conn.note(r.step, err)
}

func (r *guardedRows) Close() error {
	defer r.step.release()
	err := r.Rows.Close()
	r.conn.broken = r.conn.broken || r.step.cutter.hasCut()
	return err
}

func (r *guardedRows) HasNextResultSet() bool {
	rows, ok := r.Rows.(driver.RowsNextResultSet)
	return ok && rows.HasNextResultSet()
}

func (r *guardedRows) NextResultSet() error {
	if rows, ok := r.Rows.(driver.RowsNextResultSet); ok {
		return rows.NextResultSet()
	}
	return io.EOF
}

func (r *guardedRows) ColumnTypeScanType(index int) reflect.Type {
	if rows, ok := r.Rows.(driver.RowsColumnTypeScanType); ok {
		return rows.ColumnTypeScanType(index)
	}
	return reflect.TypeFor[any]()
}

func (r *guardedRows) ColumnTypeDatabaseTypeName(index int) string {
	if rows, ok := r.Rows.(driver.RowsColumnTypeDatabaseTypeName); ok {
		return rows.ColumnTypeDatabaseTypeName(index)
	}
	return ""
}

func (r *guardedRows) ColumnTypeLength(index int) (length int64, ok bool) {
	if rows, ok := r.Rows.(driver.RowsColumnTypeLength); ok {
		return rows.ColumnTypeLength(index)
	}
	return 0, false
}

func (r *guardedRows) ColumnTypeNullable(index int) (nullable, ok bool) {
	if rows, ok := r.Rows.(driver.RowsColumnTypeNullable); ok {
		return rows.ColumnTypeNullable(index)
	}
	return false, false
}

func (r *guardedRows) ColumnTypePrecisionScale(index int) (precision, scale int64, ok bool) {
	if rows, ok := r.Rows.(driver.RowsColumnTypePrecisionScale); ok {
		return rows.ColumnTypePrecisionScale(index)
	}
	return 0, 0, false
}
