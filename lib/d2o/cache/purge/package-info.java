/** Purges: what they cover, how that is found, and how they reach other servers. */
@NullMarked
package d2o.cache.purge;

import org.jspecify.annotations.NullMarked;
