// Command gorm keeps notes in PostgreSQL. It puts a guarded pool under the ORM of a
// framework's module, and migrates its table in fx.New. It reads DATABASE_URL and ADDR.
//
// Its test with PostgreSQL is in internal/lab/adopting.
package main

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"net/http"
	"os"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
	"go.uber.org/fx"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/sqldep"
	"github.com/readyfx/readyfx/examples/adopting/gorm/storage"
	"github.com/readyfx/readyfx/lifecycle"
)

type note struct {
	ID   uint   `json:"id"`
	Text string `json:"text"`
}

func main() { fx.New(app()).Run() }

func app() fx.Option {
	return fx.Options(
		lifecycle.Module(lifecycle.Config{Addr: cmp.Or(os.Getenv("ADDR"), ":8080")}),
		deps.Critical("db", 30*time.Second, sqldep.Driver("pgx", os.Getenv("DATABASE_URL")), deps.Guarded(), deps.Eager()),
		storage.Module,
		fx.Decorate(openORM), // It takes no *gorm.DB, so the module's constructor is not called.
		fx.Provide(newRouter),
		lifecycle.Serve[*http.ServeMux](),
	)
}

// openORM runs once the database is Up. The declaration closes the pool.
func openORM(pool *sql.DB) (*gorm.DB, error) {
	orm, err := gorm.Open(postgres.New(postgres.Config{Conn: pool}), &gorm.Config{DisableAutomaticPing: true})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute) // fx.New has no timeout.
	defer cancel()
	return orm, orm.WithContext(ctx).AutoMigrate(&note{})
}

func newRouter(orm *gorm.DB) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /notes", func(w http.ResponseWriter, r *http.Request) {
		created := note{Text: r.FormValue("text")}
		if err := orm.WithContext(r.Context()).Create(&created).Error; err != nil {
			http.Error(w, "try again later", http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(created) // It fails only if the client has left.
	})
	return mux
}
