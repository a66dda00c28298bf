import org.apache.solr.embedded.JettyConfig;
import org.apache.solr.embedded.JettySolrRunner;

/** StartSolr HOME PORT: serve the cores in HOME on loopback, until the process is stopped. */
public class StartSolr {
  public static void main(String[] args) throws Exception {
    JettyConfig config = JettyConfig.builder().setPort(Integer.parseInt(args[1])).build();
    new JettySolrRunner(args[0], config).start();
    Thread.currentThread().join();
  }
}
