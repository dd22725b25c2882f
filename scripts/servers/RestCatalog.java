import java.io.FileReader;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;

/**
 * Serves Iceberg's REST fixture on one address, which its own launcher cannot do. Arguments: host,
 * port, and a file with the properties of the catalog behind it.
 */
public class RestCatalog {
  public static void main(String[] arguments) throws Exception {
    var file = new Properties();
    file.load(new FileReader(arguments[2]));
    var properties = new HashMap<String, String>();
    file.forEach((name, value) -> properties.put((String) name, (String) value));
    var hadoop = new Configuration();
    hadoop.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
    var catalog = CatalogUtil.buildIcebergCatalog("rest", properties, hadoop);

    var context = new ServletContextHandler();
    var servlet = new RESTCatalogServlet(new RESTCatalogAdapter(catalog));
    context.addServlet(new ServletHolder(servlet), "/*");
    var server = new Server(new InetSocketAddress(arguments[0], Integer.parseInt(arguments[1])));
    // Names in a path may hold %2F, and namespaces %1F.
    var http = server.getConnectors()[0].getConnectionFactory(HttpConnectionFactory.class);
    http.getHttpConfiguration().setUriCompliance(UriCompliance.UNSAFE);
    context.getServletHandler().setDecodeAmbiguousURIs(true);
    server.setHandler(context);
    server.start();
    System.err.println("The catalog is listening");
    server.join();
  }
}
