package simulator

// shopNode is a part of the shop.
type shopNode struct {
	name, kind          string
	port                uint16
	hosts               int
	owner, tier, domain string
}

// No part of the shop calls one of a lower tier (a higher number), until the deploy.
func shopNodes() []shopNode {
	return []shopNode{
		{"customers", kindExternal, 0, 40, "", "", "outside"},
		{"card-processor", kindExternal, 443, 2, "", "", "outside"},
		{"parcel-carrier", kindExternal, 443, 1, "", "", "outside"},
		{"mail-provider", kindExternal, 587, 1, "", "", "outside"},
		{"edge-lb", kindBalancer, 443, 3, "platform", "1", "network"},
		{"payments-lb", kindBalancer, 443, 2, "platform", "1", "network"},
		{"egress-nat", kindNAT, 0, 1, "platform", "1", "network"},
		{"web", kindService, 3000, 6, "storefront", "1", "storefront"},
		{"mobile-api", kindService, 8080, 4, "storefront", "1", "storefront"},
		{"catalog", kindService, 8080, 4, "catalog", "1", "discovery"},
		{"catalog-db", kindDatabase, 5432, 2, "catalog", "1", "discovery"},
		{"search", kindService, 8080, 3, "catalog", "1", "discovery"},
		{"search-index", kindDatabase, 9200, 3, "catalog", "1", "discovery"},
		{"indexer", kindService, 8080, 1, "catalog", "2", "discovery"},
		{"accounts", kindService, 50051, 3, "identity", "1", "identity"},
		{"accounts-db", kindDatabase, 5432, 2, "identity", "1", "identity"},
		{"sessions", kindDatabase, 6379, 3, "identity", "1", "identity"},
		{"cart", kindService, 50051, 3, "checkout", "1", "purchase"},
		{"cart-cache", kindDatabase, 6379, 2, "checkout", "1", "purchase"},
		{"checkout", kindService, 8080, 4, "checkout", "1", "purchase"},
		{"pricing", kindService, 50051, 3, "checkout", "1", "purchase"},
		{"payments", kindService, 8443, 3, "payments", "1", "purchase"},
		{"fraud", kindService, 50051, 2, "payments", "1", "purchase"},
		{"ledger-db", kindDatabase, 5432, 2, "payments", "1", "purchase"},
		{"orders", kindService, 8080, 3, "fulfilment", "1", "fulfilment"},
		{"orders-db", kindDatabase, 3306, 2, "fulfilment", "1", "fulfilment"},
		{"stock", kindService, 8080, 2, "fulfilment", "1", "fulfilment"},
		{"shipping", kindService, 8080, 2, "fulfilment", "2", "fulfilment"},
		{"events", kindQueue, 9092, 3, "platform", "1", "messaging"},
		{"notifications", kindService, 8080, 2, "growth", "2", "messaging"},
		{"newsletter", kindService, 8080, 1, "growth", "3", "marketing"},
		{"recommendations", kindService, 50051, 1, "growth", "3", "marketing"},
		{"analytics", kindService, 8080, 2, "data", "3", "analytics"},
		{"warehouse", kindDatabase, 5439, 1, "data", "3", "analytics"},
	}
}

// shopCall is a path through the shop, with its connections a minute at the day's peak.
type shopCall struct {
	path      string
	perMinute float64
}

func shopCalls() []shopCall {
	return []shopCall{
		{"customers edge-lb web", 40},
		{"customers edge-lb mobile-api", 24},
		{"web catalog", 24},
		{"web search", 12},
		{"web cart", 10},
		{"web checkout", 6},
		{"web accounts", 8},
		{"web sessions", 20},
		{"mobile-api catalog", 14},
		{"mobile-api search", 8},
		{"mobile-api cart", 6},
		{"mobile-api checkout", 4},
		{"mobile-api accounts", 6},
		{"catalog catalog-db", 16},
		{"catalog pricing", 12},
		{"catalog stock", 8},
		{"search search-index", 16},
		{"indexer search-index", 3},
		{"indexer catalog", 3},
		{"indexer events", 3},
		{"accounts accounts-db", 8},
		{"accounts sessions", 8},
		{"cart cart-cache", 14},
		{"cart pricing", 8},
		{"checkout cart", 8},
		{"checkout pricing", 6},
		{"checkout stock", 6},
		{"checkout orders", 6},
		{"checkout payments-lb payments", 8},
		{"orders payments-lb payments", 3},
		{"payments fraud", 6},
		{"payments ledger-db", 8},
		{"payments egress-nat card-processor", 8},
		{"payments events", 4},
		{"fraud accounts", 4},
		{"orders orders-db", 8},
		{"orders events", 6},
		{"stock orders-db", 6},
		{"shipping events", 4},
		{"shipping orders", 3},
		{"shipping egress-nat parcel-carrier", 3},
		{"notifications events", 4},
		{"notifications accounts", 3},
		{"notifications egress-nat mail-provider", 3},
		{"newsletter recommendations", 3},
		{"newsletter notifications", 3},
		{"recommendations catalog", 3},
		{"recommendations warehouse", 3},
		{"analytics events", 6},
		{"analytics warehouse", 6},
	}
}

// The deploy makes tier-1 checkout call tier-3 recommendations.
func deployedCall() shopCall { return shopCall{"checkout recommendations", 40} }
