/** The Redis client, which runs on its caller's event loop. */
@NullMarked
package d2o.redis;

import org.jspecify.annotations.NullMarked;
