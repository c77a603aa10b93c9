package driverkit

import (
	"strings"
	"testing"
)

func TestParsePostgres(t *testing.T) {
	for dsn, want := range map[string][3]string{
		"postgres://app:a%40b@db:6432/shop":    {"db", "6432", "a@b"},
		"postgresql://one:1,[::1]:2":           {"one,::1", "1,2", ""},
		"postgres://%2Frun%2Fpg/shop":          {"/run/pg", "", ""},
		"postgres:///shop?host=db&password=a+": {"db", "", "a+"},
		`host=db port = 1 password='a \' b'`:   {"db", "1", "a ' b"},
	} {
		settings, err := ParsePostgres(dsn)
		if got := [3]string{settings["host"], settings["port"], settings["password"]}; err != nil || got != want {
			t.Errorf("%q: got %q, %v, want %q", dsn, got, err, want)
		}
	}
}

func TestParsePostgresRefusesWithoutQuoting(t *testing.T) {
	for _, dsn := range []string{
		"", "QQ", "postgres://app:QQ@QQ@db", "postgres://app:12/QQ@db", "postgres://app:QQ%zz@db", "postgres://db:QQ",
		"postgres://db:70000", "host=db port=0", "host=db password=QQ QQ", "host=db password='QQ", "host= password=QQ",
	} {
		if _, err := ParsePostgres(dsn); err == nil || strings.Contains(err.Error(), "QQ") {
			t.Errorf("%q: got %v", dsn, err)
		}
	}
}

func TestHasHost(t *testing.T) {
	t.Setenv("PGSERVICE", "")
	for _, test := range []struct {
		dsn, pghost string
		want        bool
	}{
		{"host=db", "", true}, {"service=shop", "", true}, {"user=app", "db", true},
		{"user=app", "", false}, {"host=''", "db", false}, {"postgres://db,:5432", "", false},
	} {
		t.Setenv("PGHOST", test.pghost)
		if settings, err := ParsePostgres(test.dsn); err != nil || settings.HasHost() != test.want {
			t.Errorf("%+v: got %v, %v", test, settings.HasHost(), err)
		}
	}
}
