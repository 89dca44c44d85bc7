package api_test

import (
	"fmt"
	"testing"

	"github.com/svcmap/svcmap/internal/server/api"
)

const inventory = `address,service,kind,owner,tier,zone,ports,aliases
10.0.0.1,web,service,shop,1,a,80,storefront
10.0.0.2,shop/cart,service,shop,2,a,80,
10.0.0.3,pay,service,money,1,a,80,
10.0.1.3,pay,service,risk,1,b,80,
10.0.0.4,db,database,data,3,b,80,
10.0.0.5,lb,load_balancer,,,,80,
10.0.0.6,mail,service,,,,80,
10.0.0.7,prom,service,ops,3,,80,
10.0.0.8,..,service,,,,80,
10.0.0.9,idle,service,,,,80,
`

// The addresses.
const (
	web  = "10.0.0.1"
	cart = "10.0.0.2"
	payA = "10.0.0.3"
	payB = "10.0.1.3"
	db   = "10.0.0.4"
	lb   = "10.0.0.5"
	mail = "10.0.0.6"
	prom = "10.0.0.7"
	dots = "10.0.0.8"
)

// call is a connection that the caller logged.
func call(at int, caller, callee string, bytes int, more ...string) string {
	rest := `"seen_at":"src"`
	if len(more) > 0 {
		rest = more[0]
	}
	return fmt.Sprintf(`{"time":%d,"src":%q,"dst":%q,"src_port":40000,"dst_port":80,"protocol":6,"bytes":%d,"packets":1,"opener":"src",%s}`+"\n",
		minute(at).Unix(), caller, callee, bytes, rest)
}

// shop serves this map, at 10:59:
//
//	internet -> web -> shop/cart <-> db <- prom     web -> (lb) -> pay -> db, internet     .. -> mail
func shop(t *testing.T, limits api.Limits) *server {
	s := serve(t, inventory, limits)
	s.ingest("files", call(0, web, cart, 100)+call(0, web, cart, 90, `"seen_at":"dst"`)+call(30, web, cart, 400)+
		call(0, cart, db, 10)+call(30, cart, db, 10)+call(30, db, cart, 1)+call(0, prom, db, 5)+
		call(0, web, lb, 70)+call(0, lb, payA, 70)+call(30, payA, db, 20)+call(30, payB, db, 30)+
		call(0, payA, "203.0.113.9", 7)+call(0, "198.51.100.1", web, 3)+call(0, dots, mail, 2)+
		call(0, mail, db, 60, `"denied":true`))
	return s
}
