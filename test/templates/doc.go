// Package templates tests what `keelson generate` writes for Azure, as
// Microsoft's own template engine evaluates it. With -short the engine is not
// run; with KEELSON_SOAK=1 the sweep is larger and every template's types are
// checked by themselves.
package templates
