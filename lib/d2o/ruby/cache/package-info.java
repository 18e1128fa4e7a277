/** The binding of {@code H2O::Cache}. */
@NullMarked
package d2o.ruby.cache;

import org.jspecify.annotations.NullMarked;
