/** The binding of {@code H2O::Upstream}. */
@NullMarked
package d2o.ruby.upstream;

import org.jspecify.annotations.NullMarked;
