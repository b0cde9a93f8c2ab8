//! Turning the web gateway on and off.

use super::{Call, Caller};
use crate::config::web::WebSettings;
use crate::engine::launch::{ClientProcess, Origin};
use crate::engine::{Error, Health, Result, WebStatus};

impl Caller {
    /// Without `settings`, a gateway that is on starts again with its own.
    pub async fn start_web(
        &self,
        settings: Option<WebSettings>,
        client: ClientProcess,
    ) -> Result<Option<WebStatus>> {
        let permit = self.as_run_by(&client).await?.permit(Call::StartWeb)?;
        self.engine.shutdown.check()?;
        let engine = self.engine.clone();
        self.carry_out(permit, None, async move {
            let origin = Origin::of(client, &engine.settings.catalog());
            engine.gateway.start(settings, origin).await?;
            engine.flush().await;
            Ok(engine.gateway.status())
        })
        .await
    }

    pub async fn stop_web(&self) -> Result<()> {
        let permit = self.permit(Call::StopWeb)?;
        let gateway = self.engine.gateway.clone();
        self.carry_out(permit, None, async move {
            let unsaved = "it is off, but that could not be saved, so a reboot would bring it back";
            gateway.stop().await.then_some(()).ok_or_else(|| Error::failed(unsaved))
        })
        .await
    }

    /// `None` while it is off.
    pub fn web_status(&self) -> Result<Option<WebStatus>> {
        self.permit(Call::GetWeb)?;
        Ok(self.engine.gateway.status())
    }

    pub fn report_web(&self, health: Health) -> Result<()> {
        self.permit(Call::ReportWeb)?;
        self.engine.gateway.report(health);
        Ok(())
    }
}
