//go:build unix

package lanes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/svcmap/svcmap/test/testenv"
)

// Database is a PostgreSQL store in which chosen rows can be made to fail.
type Database struct {
	// URL is for a user who is no superuser, since those are exempt from policies on rows.
	URL    string
	server *testenv.Postgres
}

// StartDatabase returns an empty database. A server must have made its table before anything can fail.
func StartDatabase(t testing.TB) *Database {
	server := testenv.StartPostgres(t)
	server.Exec(`CREATE ROLE member LOGIN; ALTER DATABASE postgres OWNER TO member;
		CREATE FUNCTION refuse_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'this write fails'; END $$;
		CREATE FUNCTION refuse_read() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'this read fails'; END $$`)
	return &Database{URL: strings.Replace(server.URL, "svcmap@", "member@", 1), server: server}
}

// inNamespace is a condition on a key, which starts with its namespace after the length of that.
func inNamespace(key, namespace string) string {
	return fmt.Sprintf(`position('\x%02x%x'::bytea IN %s) = 1`, len(namespace), namespace, key)
}

// FailWrites makes every put to a namespace fail.
func (d *Database) FailWrites(namespace string) (mend func()) {
	return d.failPuts(inNamespace("NEW.key", namespace))
}

// FailMerges makes every put that holds a name fail, but for that of a segment.
func (d *Database) FailMerges(name string) (mend func()) {
	holdsName := fmt.Sprintf("position('%s'::bytea IN NEW.key || NEW.value) > 0", name)
	return d.failPuts(holdsName + " AND NOT " + inNamespace("NEW.key", "segments"))
}

func (d *Database) failPuts(condition string) (mend func()) {
	d.server.Exec("CREATE TRIGGER fault BEFORE INSERT ON svcmap_entries FOR EACH ROW WHEN (" + condition +
		") EXECUTE FUNCTION refuse_write()")
	return func() { d.server.Exec("DROP TRIGGER fault ON svcmap_entries") }
}

// FailReads makes every statement fail that touches a row of a namespace. It takes a policy: reads fire no trigger.
func (d *Database) FailReads(namespace string) (mend func()) {
	d.server.Exec("CREATE POLICY fault ON svcmap_entries USING (CASE WHEN " + inNamespace("key", namespace) +
		" THEN refuse_read() ELSE true END);" +
		"ALTER TABLE svcmap_entries ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
	return func() {
		d.server.Exec("ALTER TABLE svcmap_entries DISABLE ROW LEVEL SECURITY; DROP POLICY fault ON svcmap_entries")
	}
}

// StallWrites makes every put to a namespace wait until it is mended.
func (d *Database) StallWrites(namespace string) (mend func()) {
	d.server.Exec(`CREATE TABLE stalled AS SELECT true; GRANT SELECT ON stalled TO member;
		CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			WHILE EXISTS (SELECT FROM stalled) LOOP PERFORM pg_sleep(0.05); END LOOP;
			RETURN NEW;
		END $$;
		CREATE TRIGGER stall BEFORE INSERT ON svcmap_entries FOR EACH ROW
			WHEN (` + inNamespace("NEW.key", namespace) + `) EXECUTE FUNCTION stall()`)
	return func() { d.server.Exec("DELETE FROM stalled") }
}

// AwaitStall returns once a put is waiting.
func (d *Database) AwaitStall() {
	d.server.Exec(`DO $$ BEGIN
		WHILE NOT EXISTS (SELECT FROM pg_stat_activity WHERE usename = 'member' AND wait_event = 'PgSleep') LOOP
			PERFORM pg_sleep(0.02), pg_stat_clear_snapshot();
		END LOOP;
	END $$`)
}
