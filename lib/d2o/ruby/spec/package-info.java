/** The servers in memory that answer the requests of {@code d2o spec}. */
@NullMarked
package d2o.ruby.spec;

import org.jspecify.annotations.NullMarked;
