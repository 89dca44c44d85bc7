package simulator

const topicPrefix = "topic:"

// step is a node's part in a request: a service's route, a database of some system, or a topic and its consumers.
type step struct {
	node, route, system string
	calls               []step
}

// story is a kind of request, and how many of them there are in a minute at the day's peak.
type story struct {
	step
	perMinute float64
}

// Only the shop's own services are traced, and not all of them: the back office is seen in flows and metrics alone.
func shopStories() []story {
	serve := func(node, route string, calls ...step) step { return step{node: node, route: route, calls: calls} }
	store := func(node, system string) step { return step{node: node, system: system} }
	price := serve("pricing", "/prices")
	stock := serve("stock", "/stock/{sku}", store("orders-db", "mysql"))
	product := serve("catalog", "/products/{id}", store("catalog-db", "postgresql"), price, stock)
	account := serve("accounts", "/accounts/{id}", store("accounts-db", "postgresql"))
	cart := serve("cart", "/carts/{id}", store("cart-cache", "redis"), price)
	suggest := serve("recommendations", "/suggestions", store("warehouse", "redshift"))
	pay := serve("payments", "/charges", serve("fraud", "/checks", account), store("ledger-db", "postgresql"))
	placed := step{node: topicPrefix + "order-placed", calls: []step{serve("shipping", "ship"), serve("notifications", "confirm", account)}}
	buy := serve("checkout", "/checkout", cart, suggest, stock, pay, serve("orders", "/orders", store("orders-db", "mysql"), placed))
	return []story{
		{serve("web", "/product/{id}", store("sessions", "redis"), product), 32},
		{serve("web", "/search", serve("search", "/query", store("search-index", "elasticsearch"))), 32},
		{serve("web", "/buy", account, buy), 64},
		{serve("mobile-api", "/v2/product/{id}", product), 20},
		{serve("mobile-api", "/v2/cart", cart), 20},
	}
}

// find returns the first step, of this one and all beneath it, that fits. The test is given the step's caller too.
func (s *step) find(caller string, fits func(caller string, at *step) bool) *step {
	if fits(caller, s) {
		return s
	}
	for i := range s.calls {
		if found := s.calls[i].find(s.node, fits); found != nil {
			return found
		}
	}
	return nil
}
