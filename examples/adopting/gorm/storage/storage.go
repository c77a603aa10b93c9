// Package storage stands for a framework's ORM module, which opens a pool of its
// own and shows it to nobody.
package storage

import (
	"os"

	"go.uber.org/fx"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
)

// Module provides a *gorm.DB, and fails if the database does not answer.
var Module = fx.Module("storage", fx.Provide(open))

func open() (*gorm.DB, error) { return gorm.Open(postgres.Open(os.Getenv("DATABASE_URL"))) }
