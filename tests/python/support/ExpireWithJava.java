import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.catalog.TableIdentifier;

/** Expires all that it can of a table. The arguments are the lake's folder and the table's name. */
public class ExpireWithJava {
  public static void main(String[] arguments) {
    var settings =
        Map.of(
            "type", "jdbc",
            "uri", "jdbc:sqlite:" + arguments[0] + "/catalog.db",
            "warehouse", arguments[0]);
    CatalogUtil.buildIcebergCatalog("streammill", settings, new Configuration())
        .loadTable(TableIdentifier.parse(arguments[1]))
        .expireSnapshots()
        .expireOlderThan(Long.MAX_VALUE)
        .commit();
  }
}
