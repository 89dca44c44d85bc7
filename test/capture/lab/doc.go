// Package lab builds networks out of Linux network namespaces. It never changes the one that it runs in.
package lab
