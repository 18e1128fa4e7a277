/** Accepted connections: their limits, their setup before HTTP, and their end. */
@NullMarked
package d2o.server.connection;

import org.jspecify.annotations.NullMarked;
