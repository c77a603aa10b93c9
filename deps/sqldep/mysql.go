package sqldep

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
)

// mysqlReply matches go-sql-driver/mysql's server errors, whose number no method returns.
var mysqlReply = regexp.MustCompile(`(?:^|: )Error (\d{1,5})(?: \((\w{5})\))?: `)

// The error numbers of MySQL and MariaDB, where the SQLSTATE says too little.
var (
	// Denied, a host not allowed, an old, expired or missing password, a locked account.
	mysqlAccess   = []int{1045, 1130, 1251, 1275, 1698, 1820, 1862, 3118, 4151}
	mysqlDatabase = []int{1044, 1049}
	// The driver sends a DSN's parameters as SET statements, and these are the verdicts on them.
	mysqlParameters = []int{1054, 1064, 1115, 1193, 1227, 1229, 1231, 1232, 1238, 1253, 1273, 1298}
	// The connection limits of the server, of all users and of one account.
	mysqlBusy = []int{1040, 1203, 1226}
	// A storage fault, a blocked host, out of threads, a killed session, ProxySQL with no back end.
	mysqlSick = []int{1030, 1129, 1135, 1927, 9001, 9002}
	// Out of disk or memory, or a full table.
	mysqlExhausted = []int{1021, 1037, 1041, 1114}
	// No privilege on a table, a column or a routine.
	mysqlNoPrivilege = []int{1142, 1143, 1370}
)

const (
	mysqlPacketTooLarge    = 1153 // It is the caller's, though its SQLSTATE is a lost connection's.
	mysqlForbiddenByOption = 1290
	mysqlReadOnlyMode      = 1836
	mysqlNeedsTLS          = 3159
)

// mysqlDriverFaults are the driver's own refusals of a login.
var mysqlDriverFaults = []struct{ symptom, remedy string }{
	{"TLS requested but server does not support TLS", diagnose.FixTLS},
	{"this user requires ", diagnose.FixParameters}, // It is a way to log in that the DSN does not allow.
	{"this authentication plugin is not supported", diagnose.FixAccess},
	{"unknown collation: ", diagnose.FixParameters},
}

// A mysqlError is a server's reply.
type mysqlError struct {
	number int
	state  string // It is empty before the handshake.
}

func asMySQL(err error) (reply mysqlError, ok bool) {
	match := mysqlReply.FindStringSubmatch(err.Error())
	if match == nil {
		return reply, false
	}
	number, err := strconv.Atoi(match[1])
	return mysqlError{number, match[2]}, err == nil
}

func (e mysqlError) in(lists ...[]int) bool {
	return slices.Contains(slices.Concat(lists...), e.number)
}

// sick reports whether the reply in err says that the server cannot serve.
func (e mysqlError) sick(err error) bool {
	return e.number != mysqlPacketTooLarge &&
		(diagnose.SickSQLState(e.state, err) || e.number == mysqlNeedsTLS || e.in(mysqlAccess, mysqlDatabase, mysqlBusy, mysqlSick))
}

// readOnly reports whether the reply in err refuses a write.
func (e mysqlError) readOnly(err error) bool {
	return e.number == mysqlReadOnlyMode || e.state == diagnose.ReadOnly ||
		e.number == mysqlForbiddenByOption && strings.Contains(err.Error(), "read-only")
}

// mysqlRemedy says what to change, if err is a failure to connect that waiting cannot repair.
func mysqlRemedy(err error) string {
	switch reply, _ := asMySQL(err); {
	case reply.in(mysqlAccess):
		return diagnose.FixAccess
	case reply.in(mysqlDatabase):
		return diagnose.FixDatabase
	case reply.in(mysqlParameters):
		return diagnose.FixParameters
	case reply.number == mysqlNeedsTLS:
		return diagnose.FixTLS
	}
	for _, fault := range mysqlDriverFaults {
		if strings.Contains(err.Error(), fault.symptom) {
			return fault.remedy
		}
	}
	return ""
}
