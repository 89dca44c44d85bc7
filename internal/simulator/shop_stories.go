package simulator

import "time"

// step is a node's part in a request: a service's route, a database of some system, or a topic and its consumers.
type step struct {
	node, route, system string
	calls               []step
}

// story is a kind of request, and how many of them are traced in a minute at the day's peak.
type story struct {
	step
	perMinute float64
}

// In the incident this service is slow and fails, and so do those that wait for it.
const (
	overloaded      = "recommendations"
	overloadedDelay = 400 * time.Millisecond
)

// incidentErrors is the share of each service's requests that fail during the incident.
func incidentErrors() map[string]float64 {
	return map[string]float64{overloaded: 0.3, "checkout": 0.3}
}

const purchaseRoute = "/buy"

// Only the shop's own services are traced, and not all of them: the back office is seen in flows and metrics alone.
func shopStories() []story {
	serve := func(node, route string, calls ...step) step { return step{node: node, route: route, calls: calls} }
	store := func(node, system string) step { return step{node: node, system: system} }
	price := serve("pricing", "/prices")
	stock := serve("stock", "/stock/{sku}", store("orders-db", "mysql"))
	product := serve("catalog", "/products/{id}", store("catalog-db", "postgresql"), price, stock)
	account := serve("accounts", "/accounts/{id}", store("accounts-db", "postgresql"))
	cart := serve("cart", "/carts/{id}", store("cart-cache", "redis"), price)
	suggest := serve(overloaded, "/suggestions", store("warehouse", "redshift"))
	pay := serve("payments", "/charges", serve("fraud", "/checks", account), store("ledger-db", "postgresql"))
	placed := step{node: topicPrefix + "order-placed", calls: []step{serve("shipping", "ship"), serve("notifications", "confirm", account)}}
	buy := serve("checkout", "/checkout", cart, suggest, stock, pay, serve("orders", "/orders", store("orders-db", "mysql"), placed))
	return []story{
		{serve("web", "/product/{id}", store("sessions", "redis"), product), 0.5},
		{serve("web", "/search", serve("search", "/query", store("search-index", "elasticsearch"))), 0.5},
		{serve("web", purchaseRoute, account, buy), 1},
		{serve("mobile-api", "/v2/product/{id}", product), 0.3},
		{serve("mobile-api", "/v2/cart", cart), 0.3},
	}
}
