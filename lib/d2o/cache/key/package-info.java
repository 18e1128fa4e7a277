/** What makes two requests the same, for each of the cache's users. */
@NullMarked
package d2o.cache.key;

import org.jspecify.annotations.NullMarked;
