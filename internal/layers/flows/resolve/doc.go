// Package resolve joins the hops into intermediaries with the hops out of them.
package resolve
