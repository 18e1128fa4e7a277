/** Reads H2O's YAML files into config nodes. */
@NullMarked
package d2o.config.yaml;

import org.jspecify.annotations.NullMarked;
