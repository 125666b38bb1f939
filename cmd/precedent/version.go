package main

// PLACEHOLDER
func version() string { return "dev" }
