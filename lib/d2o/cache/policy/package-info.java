/** Which responses may be stored, and for how long. */
@NullMarked
package d2o.cache.policy;

import org.jspecify.annotations.NullMarked;
