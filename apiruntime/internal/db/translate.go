package db

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ablate/ablate/apiruntime/internal/fault"
)

// translate words an error so that a client may see it. It quotes no row.
func translate(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	f := fault.Unavailable.New("the database cannot be reached")
	_, refused := errors.AsType[*pgconn.ConnectError](err)
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && !refused {
		f = ofServer(e)
	} else if ctx.Err() != nil {
		f = fault.Slow.New("the database has taken too long")
	} else if text := err.Error(); strings.Contains(text, "arguments") || strings.Contains(text, "param") {
		f = fault.BadSQL.New("%s", text).Mend("pass one value for each of $1, $2 and so on").See("scripts")
	}
	f.Cause = err
	return f
}

func ofServer(e *pgconn.PgError) *fault.Fault {
	switch class := e.Code[:2]; {
	case e.Code == "23505", e.Code == "23P01":
		return fault.Conflict.New("another row has such a value already (%s)", e.ConstraintName)
	case e.Code == "23001":
		return Referred(e)
	case e.Code == "23503":
		return fault.Constraint.New("a value refers to a row that does not exist (%s)", e.ConstraintName)
	case e.Code == "23502":
		return fault.Constraint.New("%s cannot be null", e.ColumnName)
	case class == "23":
		return fault.Constraint.New("a value breaks the rule %s", e.ConstraintName)
	case class == "22", e.Code == "54000":
		return fault.Constraint.New("a value is too long, out of range or of the wrong form for the database (SQLSTATE %s)", e.Code)
	case e.Code == "P0001":
		return fault.Constraint.New("%s", e.Message) // a trigger's own words
	case class == "40", e.Code == "55P03":
		return fault.Conflict.New("another request was changing the same rows").Mend("try again; scripts should lock rows in order of id")
	case e.Code == "57014":
		return fault.Slow.New("the database has taken too long")
	case class == "08", class == "57", class == "53":
		return fault.Unavailable.New("the database is not taking requests (SQLSTATE %s)", e.Code)
	case e.Code == "25006":
		return fault.BadSQL.New("a GET cannot write").Mend("give the operation another method").See("writes")
	case e.Code == "25P02":
		return wentOn()
	case e.Code == "428C9":
		return fault.BadSQL.New("%s", e.Message).Mend("write an input without that column, which the database fills").See("writes")
	case e.Code == "42601" && strings.Contains(e.Message, "multiple commands"):
		return fault.BadSQL.New("there is more than one statement").Mend("run them one at a time, or inside DO $$ BEGIN ... END $$").See("commands")
	case class == "42", class == "0A", class == "3F", class == "21":
		f := fault.BadSQL.New("%s", e.Message)
		if e.Hint != "" {
			f.Mend("%s", strings.TrimSuffix(e.Hint, "."))
		}
		return f
	}
	return fault.Database.New("the database has refused a statement (SQLSTATE %s)", e.Code)
}

func wentOn() *fault.Fault {
	return fault.ScriptFailed.New("a script went on after a statement had failed").Mend("let the error pass, or write ON CONFLICT in the statement")
}

// DivisionByZero is its SQLSTATE.
const DivisionByZero = "22012"

// BadData reports whether a value was of the wrong form or size, and that has not been put down to a definition.
func BadData(err error) bool {
	return strings.HasPrefix(Cause(err).Code, "22") && fault.Of(err).Code != fault.BadSQL.Code
}

// Argument returns the index of the argument that the server could not read, or -1. PostgreSQL names it from version 14 on.
func Argument(err error) int {
	_, rest, _ := strings.Cut(Cause(err).Where, "parameter $")
	number, _, _ := strings.Cut(rest, " ")
	n, _ := strconv.Atoi(number) // or else 0
	return n - 1
}

// Referred is the fault of removing a row that others refer to.
func Referred(e *pgconn.PgError) *fault.Fault {
	return fault.Conflict.New("rows of %s refer to it", e.TableName)
}

// Cause returns the server's own error behind a fault, or an empty one.
func Cause(err error) *pgconn.PgError {
	if f := fault.Of(err); f != nil {
		if e, ok := errors.AsType[*pgconn.PgError](f.Cause); ok {
			return e
		}
	}
	return &pgconn.PgError{}
}
