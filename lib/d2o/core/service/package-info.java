/** What lives as long as one compiled config. */
@NullMarked
package d2o.core.service;

import org.jspecify.annotations.NullMarked;
