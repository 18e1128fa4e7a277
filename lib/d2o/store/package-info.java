/** The backends of {@code H2O::Store}, in memory and in Redis, and its directives. */
@NullMarked
package d2o.store;

import org.jspecify.annotations.NullMarked;
