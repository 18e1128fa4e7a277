/** A shared HTTP cache (RFC 9111), for the reverse proxy, FastCGI, edge-side includes and {@code http_request}. */
@NullMarked
package d2o.cache;

import org.jspecify.annotations.NullMarked;
