/** The bytes of shared responses, which all loops read without copying them. */
@NullMarked
package d2o.cache.content;

import org.jspecify.annotations.NullMarked;
