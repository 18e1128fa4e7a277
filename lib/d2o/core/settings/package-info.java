/** Configured values, and the keys by which features read them. */
@NullMarked
package d2o.core.settings;

import org.jspecify.annotations.NullMarked;
